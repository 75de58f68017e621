/**
 * Puts text on the clipboard, and reports whether that worked.
 * @param {string} text
 * @param {HTMLElement} button that was pressed for it
 */
export async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Over plain HTTP there is only the old way, which copies a selection.
    const field = Object.assign(document.createElement("textarea"), { value: text, readOnly: true, className: "unseen" });
    button.after(field);
    field.select();
    field.setSelectionRange(0, text.length);
    const copied = document.execCommand("copy");
    field.remove();
    button.focus();
    return copied;
  }
}
