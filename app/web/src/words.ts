let phrases: Readonly<Record<string, string>> = {};

/** Reports are in English. The playground can put another language in force, by English phrase. */
export function setPhrases(translations: typeof phrases): void {
  phrases = translations;
}

/** The phrase in the language in force, if that has it, with "{0}" and so on filled in. */
export function translated(phrase: string, ...values: (string | number)[]): string {
  const text = (Object.hasOwn(phrases, phrase) ? phrases[phrase] : undefined) ?? phrase;
  return text.replace(/\{(\d)\}/g, (mark, index: string) => String(values[Number(index)] ?? mark));
}
