import { createStore } from '../lib/store';

export const themes = [
  { id: 'system', label: 'System' },
  { id: 'light', label: 'Light' },
  { id: 'dark', label: 'Dark' },
] as const;

const key = 'mcphub.theme';

export const theme = createStore(themes.find(({ id }) => id === localStorage.getItem(key))?.id ?? 'system');

document.documentElement.dataset.theme = theme.get();
theme.subscribe(() => {
  document.documentElement.dataset.theme = theme.get();
  localStorage.setItem(key, theme.get());
});
