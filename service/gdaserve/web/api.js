// Requests to the service. Every address is relative, so the pages work under any path prefix.

import { askForKey, currentKey } from "./key.js";
import { inPageWords } from "./wording.js";

/** A request that gave no answer. `problem` is the service's account of it, where there is one. */
export class Refusal extends Error {
  constructor(message, problem = {}) {
    super(message);
    this.problem = problem;
  }

  /** Whether the very same request could succeed later. */
  get mayPass() {
    const { status = 500 } = this.problem;
    return status >= 500 || status === 408;
  }
}

/** One exchange. XMLHttpRequest is used because fetch does not tell how much of a body has been sent. */
function send(address, { body, signal, onProgress }, key) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const xhr = new XMLHttpRequest();
    const abort = () => xhr.abort();
    xhr.open(body ? "POST" : "GET", address);
    xhr.responseType = "blob";
    // Authorization is left free for a proxy's own log-in.
    if (key) xhr.setRequestHeader("X-API-Key", key);
    if (typeof body === "string") xhr.setRequestHeader("Content-Type", "application/json");
    if (onProgress) xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onload = () => resolve(xhr);
    xhr.onabort = () => reject(signal?.reason ?? new Refusal("The request was stopped."));
    xhr.onerror = () => {
      const advice =
        body instanceof FormData ? " If the file has changed since you chose it, choose it again." : "";
      reject(new Refusal(`The service cannot be reached.${advice}`));
    };
    xhr.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    xhr.send(body);
  });
}

/**
 * `query` holds options: an array repeats its option, and null or undefined leaves it out.
 * With a `card`, the answer's X-Model header has to name its version.
 */
export async function request(path, { query = {}, asBlob = false, card, ...how } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((one) => [name, one]),
  );
  const address = pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
  for (;;) {
    const key = currentKey();
    const xhr = await send(address, how, key);
    const succeeded = xhr.status === 200;
    const isJson = xhr.response?.type.includes("json");
    const answer = isJson && !(succeeded && asBlob) ? JSON.parse(await xhr.response.text()) : null;
    how.signal?.throwIfAborted();
    if (succeeded && card) checkVersion(JSON.parse(xhr.getResponseHeader("X-Model"))?.version, card);
    if (succeeded && (asBlob || isJson)) return asBlob ? xhr.response : answer;
    if (answer?.code !== "unauthorised") {
      const detail = answer?.detail
        ? inPageWords(answer)
        : `The answer (HTTP ${xhr.status}) is not the service's. Check the proxy.`;
      throw new Refusal(detail, { ...answer, status: xhr.status });
    }
    if (!currentKey() || key === currentKey()) await askForKey();
  }
}

export const modelPath = (name) => `models/${encodeURIComponent(name)}`;

/** The service can reload its models, and figures from two versions must not stand side by side. */
export function checkVersion(version, card) {
  if (version !== card.version) {
    throw new Refusal(`The model ${card.name} has changed on the service. Reload this page.`, {
      status: 409,
    });
  }
}
