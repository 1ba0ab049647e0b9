// The panel's pickers and live count. Every form also works without them.

// latest runs work after a pause in typing, and aborts the run before it.
function latest(work) {
  let controller;
  return () => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    setTimeout(() => signal.aborted || work(signal).catch(() => {}), 150);
  };
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// combobox makes an input offer options. Inside a picker, each choice becomes a chip.
function combobox(input) {
  const chips = input.closest(".picked")?.querySelector(".chips");
  const list = element("ul", { id: `${input.id}-options`, role: "listbox", className: "options", hidden: true });
  const anchor = element("div", { className: "anchor" });
  input.after(anchor);
  anchor.append(list);
  Object.assign(input, { role: "combobox", ariaExpanded: "false", ariaAutoComplete: "list" });
  input.setAttribute("aria-controls", list.id);
  let options = [];
  let active = -1;

  function activate(index) {
    active = index;
    [...list.children].forEach((item, i) => (item.ariaSelected = String(i === index)));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function show(found) {
    options = found;
    list.replaceChildren(...found.map((option, i) => {
      const item = element("li", { id: `${list.id}-${i}`, role: "option", textContent: option.Label });
      item.append(element("small", { textContent: option.Hint }));
      item.addEventListener("click", () => choose(option));
      return item;
    }));
    list.hidden = found.length === 0;
    input.ariaExpanded = String(!list.hidden);
    activate(-1);
  }

  function choose({ Value, Label }) {
    input.value = chips ? "" : Value;
    if (chips) {
      [...chips.querySelectorAll("input")].find((box) => box.value === Value)?.parentElement.remove();
      const chip = element("label", { className: "chip" });
      chip.append(element("input", { type: "checkbox", name: chips.dataset.name, value: Value, checked: true }), Label);
      chips.append(chip);
    }
    show([]);
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }

  const suggest = latest(async (signal) => {
    const q = input.value;
    const found = await (await fetch(`${input.dataset.suggest}?${new URLSearchParams({ q })}`, { signal })).json();
    if (document.activeElement === input && input.value === q) show(found);
  });
  input.addEventListener("input", () => {
    activate(-1);
    suggest();
  });
  input.addEventListener("click", suggest);
  input.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The input keeps the focus.
  input.addEventListener("keydown", (event) => {
    const typed = input.value.trim();
    if (event.key === "ArrowDown" && list.hidden) suggest();
    else if (event.key === "ArrowDown") activate((active + 1) % options.length);
    else if (event.key === "ArrowUp" && !list.hidden) activate((active < 1 ? options.length : active) - 1);
    else if (event.key === "Escape" && !list.hidden) show([]);
    else if (event.key === "Enter" && active >= 0) choose(options[active]);
    else if (event.key === "Enter" && chips && typed) choose({ Value: typed, Label: typed });
    // Enter in a picker must not make a key before its limits are chosen.
    else if (event.key !== "Enter" || !input.form.dataset.reach) return;
    event.preventDefault();
  });
}

document.querySelectorAll("[data-suggest]").forEach(combobox);

for (const form of document.querySelectorAll("[data-reach]")) {
  const count = latest(async (signal) => {
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch(form.dataset.reach, { method: "POST", body, signal, redirect: "manual" });
    document.getElementById("reach").innerHTML = response.ok ? await response.text() : "";
  });
  form.addEventListener("change", count);
  count();
}

// Reloading a page that shows a new secret must not make another.
const shown = document.querySelector("[data-location]");
if (shown) history.replaceState(null, "", shown.dataset.location);
