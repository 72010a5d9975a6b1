// Only the newest request for a part of the page may change it.

import { Refusal } from "./api.js";
import { complain } from "./dom.js";

export class Latest {
  #controller = null;
  #place;

  /** `place` is where refusals are shown. */
  constructor(place) {
    this.#place = place;
  }

  /** Drop whatever is under way, and its complaint. */
  stop() {
    this.#controller?.abort();
    complain(this.#place, null);
  }

  /** Run `work(signal)` after `delay` ms, in place of earlier work. `onRefusal` clears what it leaves stale. */
  async run(work, { delay = 0, onRefusal } = {}) {
    this.stop();
    const { signal } = (this.#controller = new AbortController());
    try {
      if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
      signal.throwIfAborted();
      await work(signal);
    } catch (error) {
      if (signal.aborted) return;
      const isRefusal = error instanceof Refusal;
      const retry = isRefusal && error.mayPass && (() => this.run(work, { onRefusal }));
      complain(this.#place, error.message, retry);
      onRefusal?.(error.problem ?? {});
      if (!isRefusal) throw error;
    }
  }
}
