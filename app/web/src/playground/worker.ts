// Runs in a Web Worker, so that a heavy scenario neither blocks the page nor has to agree to stop.

import createProgram from "./program.js";

createProgram()
  .then((program) => {
    onmessage = ({ data }: MessageEvent<string>) => {
      postMessage(program.answer(data));
    };
    postMessage("ready");
  })
  .catch(reportError);
