// The server's token. It lasts as long as the tab.

import { openDialog, question } from "./dialogs.js";
import { h } from "./dom.js";

const KEY = "lineage-token";
let asking = null;

export const token = () => sessionStorage.getItem(KEY);

function takeFromAddress() {
  if (!location.hash.startsWith("#token=")) return false;
  let given = location.hash.slice("#token=".length);
  try {
    given = decodeURIComponent(given);
  } catch {
    // A token may hold a bare percent sign.
  }
  if (isToken(given)) sessionStorage.setItem(KEY, given);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

const isToken = (text) => /^[!-~]+$/.test(text);

/** Resolves once a token is given. All the requests that were refused wait for the same answer. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    function keep(given) {
      if (!isToken(given)) throw new Error("A token is ASCII text with no spaces.");
      sessionStorage.setItem(KEY, given);
      dialog.close();
    }
    const dialog = openDialog("This server needs its token", [
      token() && h("p.error", {}, "That token was refused."),
      h("p.muted", {}, "It is the --token or LINEAGE_TOKEN that lineage serve was started with."),
      question("Token", "Continue", keep, "password"),
    ]);
    dialog.addEventListener("close", () => {
      asking = null;
      resolve();
    });
  });
  return asking;
}

takeFromAddress();
addEventListener("hashchange", () => takeFromAddress() && location.reload());
