// Light or dark: the system's setting, unless the user has chosen the other.

import { byId } from "./dom.js";

const KEY = "lineage-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
const root = document.documentElement;

function apply() {
  root.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  byId("theme").setAttribute("aria-pressed", root.dataset.theme === "dark");
}

byId("theme").addEventListener("click", () => {
  const other = root.dataset.theme === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other);
  apply();
});
systemIsDark.addEventListener("change", apply);
apply();
