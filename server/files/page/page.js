"use strict";
const part = (id) => document.getElementById(id);
const main = document.querySelector("main");
const extension = (name) => (/\.[^.]+$/.exec(name.toLowerCase()) || [""])[0].replace(".jpeg", ".jpg");

function show(state, status, file) {
  main.dataset.state = state;
  part("status").textContent = status;
  part("headline").textContent = file ? file.name : "Drop the file here";
  part("detail").textContent = { sending: "Uploading…", done: "Uploaded" }[state] || "or choose it from your device";
  part("bar").hidden = state !== "sending";
  part("anyway").hidden = true;
  part("picker").disabled = state === "sending" || state === "done";
  part("picker").value = "";
}

function choose(files) {
  if (part("picker").disabled || files.length === 0) return;
  const file = files[0];
  const wanted = extension(part("name").textContent);
  if (files.length > 1) {
    show("failed", "This link takes one file. Ask your assistant for a link for each.");
  } else if (file.size > Number(part("limit").dataset.bytes)) {
    show("failed", `${file.name} is larger than the limit of ${part("limit").textContent}.`);
  } else if (wanted && extension(file.name) !== wanted) {
    show("failed", `This link is for a ${wanted} file, and ${file.name} would be saved as one. Choose another file, or ask your assistant for a new link.`);
    part("anyway").hidden = false;
    part("anyway").onclick = () => send(file);
  } else {
    send(file);
  }
}

function send(file) {
  const request = new XMLHttpRequest();
  request.upload.onprogress = (event) => {
    part("bar").value = event.loaded / event.total;
    part("detail").textContent = `Uploading… ${Math.floor(100 * part("bar").value)}%`;
  };
  request.onerror = () => show("failed", "The upload was cut off. Choose the file again to retry.");
  request.onload = () => {
    if (request.status === 200) {
      show("done", "Done. Go back to your assistant and say that the file is uploaded.", file);
      return;
    }
    // A proxy in front of Bedel refuses with a page of its own.
    const ours = (request.getResponseHeader("Content-Type") || "").startsWith("text/plain");
    const proxy = request.status === 413 ? "the web server in front of Bedel allows no file this large" : `the web server answered ${request.status}`;
    show("failed", `Not uploaded: ${ours ? request.responseText.trim() : proxy}.`);
  };
  part("bar").value = 0;
  show("sending", "Keep this page open until the upload has finished.", file);
  request.open("PUT", location.pathname);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.send(file);
}

part("picker").onchange = () => choose([...part("picker").files]);
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    part("zone").classList.toggle("over", type === "dragover" && !part("picker").disabled);
    if (type === "drop") choose([...event.dataTransfer.files]);
  });
}
