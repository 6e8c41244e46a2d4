import { byId } from "./dom.js";

const STORAGE_KEY = "fleetmeta-token";
/** `fetch`, proxies and Node refuse other characters or a longer header, each in a way of its own. */
const SENDABLE = /^[ -~\x80-\xff]{1,8000}$/;

const form = byId("login", HTMLFormElement);
const input = byId("token", HTMLInputElement);

export function savedToken(): string | undefined {
  const token = sessionStorage.getItem(STORAGE_KEY) ?? "";
  return SENDABLE.test(token) ? token : undefined;
}

/** Shows the form until it is given a token that can be sent, and saves that. */
export async function askForToken(): Promise<void> {
  let refused = savedToken() !== undefined;
  sessionStorage.removeItem(STORAGE_KEY);
  form.hidden = false;
  while (savedToken() === undefined) {
    byId("refused").hidden = !refused;
    const token = await submitted();
    if (SENDABLE.test(token)) sessionStorage.setItem(STORAGE_KEY, token);
    else refused = true;
  }
  form.hidden = true;
}

function submitted(): Promise<string> {
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(input.value.trim());
      form.reset();
    };
  });
}
