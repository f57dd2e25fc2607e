// Forms and fields that more than one view has.

import { html, useLayoutEffect, useRef } from "/look/ui.js";
import { complain } from "./depot.js";

/** Gives its fields to `submit`, one submission at a time, and clears them if that succeeds. */
export function Form({ submit, children, ...rest }) {
  const onSubmit = async (event) => {
    event.preventDefault();
    const [form, button] = [event.target, event.submitter];
    button.disabled = true;
    await submit(Object.fromEntries(new FormData(form))).then(() => form.reset(), complain);
    button.disabled = false;
  };
  return html`<form onSubmit=${onSubmit} ...${rest}>${children}</form>`;
}

/** A date that is half typed is left as it is, and is not chosen. */
export function DayInput({ day = "", choose, ...rest }) {
  const field = useRef();
  useLayoutEffect(() => void (field.current.value !== day && (field.current.value = day)), [day]);
  const onInput = ({ target }) => target.validity.valid && choose(target.value);
  return html`<input type="date" min="1970-01-01" max="2999-12-31" ref=${field} onInput=${onInput} ...${rest} />`;
}

export const SearchInput = ({ choose, ...rest }) =>
  html`<input type="search" placeholder="Search" maxlength="200" onInput=${({ target }) => choose(target.value)} ...${rest} />`;
