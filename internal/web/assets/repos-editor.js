// A script's field has the saved text as its default, which live updates renew, and the typed text as its value.

const fields = [.../** @type {NodeListOf<HTMLTextAreaElement>} */ (document.querySelectorAll(".editor textarea"))];

/** The text as the gateway would save it: with no byte order mark, and nothing if it is blank. */
const typedIn = (/** @type {HTMLTextAreaElement} */ field) => field.value.replace(/^\s+$|^\uFEFF/, "");

export const hasUnsavedScript = () => fields.some((field) => typedIn(field) !== field.defaultValue);

/** @param {HTMLTextAreaElement} field */
function watch(field) {
  const form = /** @type {HTMLFormElement} */ (field.form);
  const mark = form.querySelector(".draft")?.appendChild(document.createElement("span"));
  let base = field.defaultValue; // what the typing began from
  let sent = base;

  const update = () => {
    const saved = field.defaultValue;
    if (typedIn(field) === base && sent === base && saved !== base) field.value = saved; // nothing typed is lost
    if (typedIn(field) === saved || sent === saved) base = sent = saved;
    const state = typedIn(field) === saved ? "" : "Not saved";
    if (mark && mark.textContent !== state) mark.textContent = state;
    mark?.classList.toggle("behind", saved !== base);
  };
  form.addEventListener("submit", () => { sent = typedIn(field); });
  field.addEventListener("input", update);
  new MutationObserver(update).observe(field, { childList: true, characterData: true, subtree: true });
  update();
}

export const watchEditors = () => fields.forEach(watch);
