// Streams a running turn into the page, and uploads attachments. Everything else
// is plain forms.
const part = (id) => document.getElementById(id);
const chat = part("chat");
const composer = part("composer");
const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);

// An approval is read from its top.
function reveal() {
  toEnd();
  if (part("approval")?.getBoundingClientRect().top < 0) part("approval").scrollIntoView();
}

function follow(pause = 2000) {
  const events = new EventSource(chat.dataset.events);
  events.onmessage = ({ data }) => {
    const { state, html } = JSON.parse(data);
    const atEnd = innerHeight + scrollY > document.documentElement.scrollHeight - 120;
    const parsed = document.createElement("template");
    parsed.innerHTML = html; // The server has sanitised it.
    for (const element of [...parsed.content.children]) {
      const old = part(element.id);
      if (!old) return location.assign(composer.action); // Another tab has gone on.
      const open = [...old.querySelectorAll("details[open][id]")].map((details) => details.id);
      old.replaceWith(element);
      for (const id of open) part(id)?.setAttribute("open", "");
    }
    chat.dataset.state = state;
    if (state !== "running") events.close();
    if (atEnd) reveal();
  };
  // A browser tries again by itself, except after a proxy's error page.
  events.onerror = () => events.readyState === EventSource.CLOSED && setTimeout(follow, pause, 1.5 * pause);
}

async function upload(file) {
  const chip = part("attachment").content.firstElementChild.cloneNode(true);
  const box = chip.querySelector("input");
  chip.querySelector("span").textContent = file.name;
  box.disabled = true;
  part("attachments").append(chip);
  const checked = async (request) => {
    const response = await request;
    if (response.ok && !response.redirected) return response;
    throw new Error(response.headers.get("Content-Type")?.startsWith("text/plain") ? await response.text() : `HTTP ${response.status}`);
  };
  try {
    const slot = await (await checked(fetch("/chat/attach", { method: "POST", body: new URLSearchParams({ filename: file.name }) }))).json();
    await checked(fetch(slot.upload, { method: "PUT", body: file, headers: { "Content-Type": "application/octet-stream" } }));
    box.value = slot.file;
    box.disabled = false;
  } catch (error) {
    chip.remove();
    part("upload-error").textContent = `${part("upload-error").dataset.text} ${file.name}\n${error.message}`;
    part("upload-error").hidden = false;
  }
  part("send").disabled = !!composer.querySelector(".attachment :disabled");
}

function compose() {
  const text = composer.elements.text;
  const count = () => {
    const length = [...text.value.trim()].length;
    const limit = Number(part("counter").dataset.limit);
    part("counter").textContent = length > 0.9 * limit ? `${length.toLocaleString()} / ${limit.toLocaleString()}` : "";
    part("counter").classList.toggle("error", length > limit);
  };
  // Unsent text outlives the page load that a decision or a stop causes. Another
  // member may sign in to this tab before that page has loaded.
  const unsent = `${composer.dataset.member} ${composer.action}`;
  text.value ||= sessionStorage.getItem(unsent) ?? "";
  sessionStorage.removeItem(unsent);
  document.addEventListener("submit", ({ target }) => {
    if (target !== composer && text.value && target.closest("#chat")) sessionStorage.setItem(unsent, text.value);
  });
  count();
  text.addEventListener("input", count);
  const keyboard = !matchMedia("(pointer: coarse)").matches;
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !keyboard) return;
    event.preventDefault();
    if (chat.dataset.state !== "running" && text.value.trim()) part("send").click();
  });
  if (keyboard) text.focus({ preventScroll: true });
  for (const example of document.querySelectorAll("[data-example]")) {
    example.addEventListener("click", () => {
      text.value = example.textContent;
      text.focus();
    });
  }
  part("picker")?.addEventListener("change", ({ target }) => {
    part("upload-error").hidden = true;
    part("send").disabled = target.files.length > 0;
    [...target.files].forEach(upload);
    target.value = "";
  });
}

if (composer) compose();
if (chat?.querySelector(".turn")) reveal();
if (chat?.dataset.state === "running") follow();

// What is saved is what was reviewed, so a changed choice is reviewed first.
part("identity")?.addEventListener("change", () => (part("exposure").inert = true));
// One provider's address is no use to another.
part("ai")?.addEventListener("change", ({ target }) => {
  if (target.name === "provider") target.form.elements.url.value = target.defaultChecked ? target.form.elements.url.defaultValue : "";
});
