import type { Estimate, Unit } from "./data";

const formats = new Map<number, Intl.NumberFormat>();

function decimals(value: number, most: number): string {
  const format = formats.get(most) ?? new Intl.NumberFormat("en", { maximumFractionDigits: most });
  formats.set(most, format);
  return format.format(value);
}

/** Three significant digits, or all that stand before the point. */
export function formatNumber(value: number): string {
  return decimals(value, value === 0 ? 0 : clamp(2 - Math.floor(Math.log10(Math.abs(value))), 0, 9));
}

/** A moment or a length of time, told apart from those `resolution` away. */
export function formatTime(seconds: number, resolution = seconds / 100): string {
  if (seconds === 0) return "0";
  const digits = (unit: number) => clamp(Math.ceil(-Math.log10(resolution / unit) - 1e-9), 0, 6);
  if (seconds < 1e-3) return `${decimals(seconds * 1e6, digits(1e-6))} µs`;
  if (seconds < 1) return `${decimals(seconds * 1e3, digits(1e-3))} ms`;
  if (seconds < 120) return `${decimals(seconds, digits(1))} s`;
  const scale = 10 ** digits(1);
  const grain = resolution >= 60 ? 60 * scale : 1;
  let rest = Math.round((seconds * scale) / grain) * grain;
  const parts: string[] = [];
  for (const [name, length] of Object.entries({ d: 86400, h: 3600, min: 60 })) {
    const whole = Math.floor(rest / (length * scale));
    if (whole > 0) parts.push(`${whole} ${name}`);
    rest -= whole * length * scale;
  }
  if (rest > 0) parts.push(`${decimals(rest / scale, digits(1))} s`);
  return parts.join(" ");
}

export function formatValue(value: number, unit: Unit): string {
  switch (unit) {
    case "seconds":
      return formatTime(value);
    case "per_second":
      return `${formatNumber(value)}/s`;
    case "share":
      return `${formatNumber(value * 100)}%`;
    case "count":
      return formatNumber(value);
  }
}

export function formatEstimate([mean, low, high]: Estimate, unit: Unit): string {
  if (mean === null) return "no sample";
  if (low === null || high === null || low === high) return formatValue(mean, unit);
  return `${formatValue(mean, unit)} (${formatValue(low, unit)} to ${formatValue(high, unit)})`;
}

export function shorten(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}
