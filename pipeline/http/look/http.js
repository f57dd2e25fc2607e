// Requests to the site's own server. Every Error's message is a sentence for the user.

export const NO_CONNECTION = "There is no connection to the server.";

/** Replaces each browser's own words, such as "Failed to fetch". */
export function noConnection(cause) {
  throw new Error(NO_CONNECTION, { cause });
}

/** The Error for a response that is not OK, with its `status`. */
export async function refusal(response) {
  const { detail = `The server failed, with status ${response.status}.` } = await response.json().catch(() => ({}));
  const message = Array.isArray(detail) ? detail.map(({ msg }) => msg).join("\n") : detail;
  return Object.assign(new Error(message), { status: response.status });
}

/** `fetch` that throws on a refusal. A `body` that is no file is sent as JSON. */
export async function request(path, { body, ...options } = {}) {
  const isJson = body && !(body instanceof Blob);
  const content = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(path, { ...content, ...options }).catch(noConnection);
  if (response.ok) return response;
  if (response.status === 401) location.reload(); // Signed out, or the token was changed. The server will ask for it.
  throw await refusal(response);
}

export const api = async (path, options) => (await request(path, options)).json().catch(noConnection);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
