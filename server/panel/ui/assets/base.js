// What every page does. Pages work without it.

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const code = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(code);
  // A page on plain http has no clipboard; the text is then left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(code.textContent);
  button.dataset.label ??= button.textContent;
  button.textContent = button.dataset.copy;
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
});

// A second click while a form is on its way would act twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 8000);
});

document.querySelector("[aria-invalid]")?.focus();
document.querySelector("form[data-submit]")?.requestSubmit();
