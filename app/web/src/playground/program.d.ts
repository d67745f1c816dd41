/** app/web/engine as Emscripten leaves it. Questions and replies are JSON. */
export default function createProgram(): Promise<{ answer: (question: string) => string }>;
