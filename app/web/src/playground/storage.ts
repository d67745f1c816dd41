// What the page keeps between visits. Where the browser refuses to store it, it lasts for this visit.

const unstored = new Map<string, string>();

export function recall(key: string): string | undefined {
  try {
    return unstored.get(key) ?? localStorage.getItem(`acksim ${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function store(key: string, value: string): void {
  try {
    localStorage.setItem(`acksim ${key}`, value);
    unstored.delete(key);
  } catch {
    unstored.set(key, value);
  }
}
