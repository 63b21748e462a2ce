// Asks before the page is left with text in it that was typed and never sent.

const typedIn = new Set();

/** For a form whose text has been sent, or given up. */
export function forgetTyped(form) {
  for (const field of typedIn) if (form?.contains(field)) typedIn.delete(field);
}

addEventListener("input", ({ target }) => {
  if (target.matches("main :is(textarea, input:not([type=search]))")) typedIn.add(target);
});
addEventListener("beforeunload", (event) => {
  if ([...typedIn].some((field) => field.value.trim())) event.preventDefault();
});
