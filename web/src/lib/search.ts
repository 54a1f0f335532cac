/** A test of whether a text has every word of `search`, in any order and case. An empty search passes all. */
export function wordMatcher(search: string): (text: string) => boolean {
  const words = search.toLowerCase().split(/\s+/);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}
