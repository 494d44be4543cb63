// Shows HTML made in the kernel. An element's data-act is an action's name and arguments, as JSON.
// A click or a tick sends that. A box or a list that is changed sends that and then its value.

const CONTROLS = "input, select, textarea";
const CHUNK = 2 ** 20; // Jupyter drops a message of more than 10 MB without a word.

// Makes the children of `old` like those of `fresh`. Elements stay, and with them the focus and what is scrolled.
function patch(old, fresh, takesValue) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, place) => {
    const present = old.childNodes[place];
    if (!present) old.append(node);
    else if (present.nodeName !== node.nodeName) present.replaceWith(node);
    else if (node.nodeType !== Node.ELEMENT_NODE) present.nodeValue = node.nodeValue;
    else patchElement(present, node, takesValue);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patchElement(old, fresh, takesValue) {
  const { value, checked } = fresh;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, fresh, takesValue);
  if (old.matches(CONTROLS) && takesValue(old)) Object.assign(old, { value, checked });
}

function render({ model, el }) {
  const waiting = new Map(); // By the id of each request, what to do when the kernel has answered it.
  let typing = null; // The control whose text the kernel has not seen yet.

  function draw() {
    const fresh = document.createElement("template");
    fresh.innerHTML = model.get("html");
    patch(el, fresh.content, (control) => !waiting.size && control !== typing);
    el.setAttribute("aria-busy", waiting.size > 0);
  }

  async function ask(action, buffers = []) {
    const id = Math.random();
    el.setAttribute("aria-busy", true);
    await new Promise((resolve) => {
      waiting.set(id, resolve);
      model.send({ id, action }, undefined, buffers);
    });
    waiting.delete(id);
    draw();
  }

  async function click(event) {
    const target = event.target.closest("[data-act]");
    if (!target || target.matches(`form, ${CONTROLS}`) || event.target.closest(CONTROLS)) return;
    await ask(JSON.parse(target.dataset.act));
    if (target.closest(".selects")) reveal(el.querySelector(".listing"));
  }

  // Scrolls only as far as it takes to see the top of what a click has changed.
  function reveal(listing) {
    listing?.querySelector(".top").scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  async function upload(file) {
    let start = 0;
    do {
      const chunk = await file.slice(start, start + CHUNK).arrayBuffer();
      await ask(["upload", file.name, start, file.size], [chunk]);
      start += CHUNK;
    } while (start < file.size && !el.querySelector(".failure"));
  }

  function change(target) {
    if (target !== typing || target.form) return; // A form waits for its button, or for Enter.
    typing = null;
    if (target.type === "file") return target.files.length && upload(target.files[0]);
    const values = target.type === "checkbox" ? [] : [target.value];
    ask([...JSON.parse(target.dataset.act), ...values]);
  }

  function enter(event) {
    const { target } = event;
    if (target.matches("tr, th, td")) click(event);
    if (target.type !== "text") return;
    event.preventDefault(); // Within a notebook, the browser's own handling of Enter cannot be relied on.
    if (target.form) target.form.requestSubmit();
    else change(target);
  }

  el.addEventListener("click", click);
  el.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && enter(event));
  el.addEventListener("input", (event) => (typing = event.target));
  el.addEventListener("change", (event) => change(event.target));
  el.addEventListener("submit", (event) => {
    event.preventDefault();
    typing = null;
    ask([...JSON.parse(event.target.dataset.act), event.target.elements[0].value]);
  });

  // The kernel answers a request, or has a note to show while it still works.
  function answered({ id, note }) {
    if (note) el.querySelector(".busy").firstChild.nodeValue = note;
    waiting.get(id)?.();
  }

  model.on("msg:custom", answered);
  model.on("change:html", draw);
  el.classList.add("wb");
  el.dataset.lmSuppressShortcuts = true; // Or JupyterLab would take Enter and letters as commands for the cell.
  draw();
  return () => {
    model.off("msg:custom", answered);
    model.off("change:html", draw);
  };
}

export default { render };
