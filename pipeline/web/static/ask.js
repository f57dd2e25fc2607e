// A question to the captioner, and its answer as it is written.

import { clock, words } from "/look/format.js";
import { noConnection, request } from "/look/http.js";
import { Card, banner, empty, html, useState } from "/look/ui.js";
import { CameraSelect, detail, quote } from "./parts.js";

export function Ask({ cameras, overview: { can_ask: isOn, captions } }) {
  const [answer, setAnswer] = useState(null);
  const ask = async (event) => {
    event.preventDefault();
    event.submitter.disabled = true;
    setAnswer(html`<p class="quote muted">Looking…</p>`);
    const question = Object.fromEntries(new FormData(event.target));
    await stream(question, (written) => setAnswer(quote(written))).catch(({ message }) => setAnswer(banner(`No answer: ${message}`)));
    event.submitter.disabled = false;
  };
  const choice = html`
    <${CameraSelect} class="push" name="camera" form="ask" aria-label="Camera to ask about" cameras=${cameras}
      hidden=${!isOn || cameras.length < 2} />`;
  return html`
    <${Card} title="Ask" controls=${choice}>
      <form id="ask" class="row" hidden=${!isOn} onSubmit=${ask}>
        <input name="text" class="grows" aria-label="Question" placeholder="Is there a wheelchair?" autocomplete="off" required />
        <button class="primary">Ask</button>
      </form>
      ${isOn
        ? detail("Only the answer to a yes-or-no question is checked.")
        : empty(html`Questions are off. <code>captioner.ask: true</code> turns them on.`)}
      <div id="answer" aria-live="polite">${answer}</div>
      ${captions.map((caption) => quote(caption, `${words(caption.trigger)}, ${clock(caption.time)}`))}
    <//>`;
}

/** The answer comes as lines of JSON: its pieces, and then its whole text or an error. */
async function stream(question, show) {
  const response = await request("/page/ask", { method: "POST", body: question });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [unfinished, written] = ["", ""];
  for (let chunk; !(chunk = await reader.read().catch(noConnection)).done; ) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const { error, text, piece, checked } of lines.map((line) => JSON.parse(line))) {
      if (error) throw new Error(error);
      written = text ?? written + piece;
      show({ text: written, checked });
    }
  }
}
