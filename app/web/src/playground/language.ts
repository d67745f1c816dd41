import { setPhrases, translated } from "../words";
import { korean } from "./korean";
import { recall, store } from "./storage";

export type Language = "en" | "ko";

/** So tsc refuses a phrase that has no translation. */
export type Phrase = keyof typeof korean;

export const t: (phrase: Phrase, ...values: (string | number)[]) => string = translated;

export let language: Language = "en";

function speak(wanted: string): void {
  language = wanted.startsWith("ko") ? "ko" : "en";
  setPhrases(language === "ko" ? korean : {});
  document.documentElement.lang = language;
}

/** The link's language, or else the one chosen last, or else the browser's. */
export function speakPreferred(): void {
  speak(new URLSearchParams(location.search).get("lang") ?? recall("language") ?? navigator.language);
}

export function chooseLanguage(wanted: Language): void {
  speak(wanted);
  store("language", wanted);
  history.replaceState(history.state, "", `?lang=${wanted}${location.hash}`);
}
