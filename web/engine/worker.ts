// The worker's entry. Its first message brings the kernels and the digits; the rest are orders.

import { Heap } from "./heap.ts";
import { Session } from "./session.ts";
import { digitsTask } from "./tasks.ts";

// A message to oneself lets others in, without the 4 ms that a nested timer waits.
const { port1, port2 } = new MessageChannel();
const breathe = () =>
  new Promise((resume) => {
    port1.onmessage = resume;
    port2.postMessage(null);
  });

onmessage = ({ data: { wasm, digits } }) => {
  const session = new Session(
    new Heap(wasm),
    digits && digitsTask(digits),
    (news) => postMessage(news),
    breathe,
  );
  onmessage = ({ data }) => session.hear(data);
};
