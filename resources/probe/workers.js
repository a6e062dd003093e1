// Tells whether the page is waiting for a worker, such as one that decodes a mesh. Such a page has not settled,
// although it loads no file and makes no shader.

import { now } from "./calls.js";

// In milliseconds. A quicker answer belongs to the page's steady work, and a slower one is taken never to come.
const [LEAST_JOB, LONGEST_JOB] = [200, 10_000];

/** Returns a function that gives the milliseconds since a worker was last busy with a job. */
export function watchWorkers() {
  const [waits, unanswered] = [new Set(), new WeakMap()];
  let lastJob = 0;
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (...args) {
    if (!unanswered.has(this)) unanswered.set(this, follow(this));
    const wait = unanswered.get(this);
    if (!waits.has(wait)) waits.add(Object.assign(wait, { since: now() }));
    wait.count++;
    return postMessage.apply(this, args);
  };

  function follow(worker) {
    const wait = { count: 0, since: 0 };
    worker.addEventListener("message", () => {
      if (waits.has(wait) && now() - wait.since > LEAST_JOB) lastJob = now();
      // A decoder's first message sets it up, and gets no answer.
      Object.assign(wait, { count: Math.max(wait.count - 1, 0), since: now() });
      if (wait.count <= 1) waits.delete(wait);
    });
    return wait;
  }

  return () => {
    for (const wait of waits) {
      if (now() - wait.since > LONGEST_JOB) waits.delete(wait);
      else if (now() - wait.since > LEAST_JOB) lastJob = now();
    }
    return now() - lastJob;
  };
}
