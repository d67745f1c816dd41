// Runs in a Web Worker, so that a heavy scenario neither blocks the page nor has to agree to stop.

import createProgram from "./program.js";

const program = createProgram();

onmessage = ({ data }: MessageEvent<string>) => {
  program
    .then((loaded) => {
      postMessage(loaded.answer(data));
    })
    .catch(reportError);
};
