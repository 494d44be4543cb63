// Shows HTML made in the kernel, and reports each click on an element that has a data-act attribute.
export default {
  render({ model, el }) {
    el.classList.add("wb", "tex2jax_ignore", "mathjax_ignore");
    const draw = () => {
      const focused = el.contains(document.activeElement) ? document.activeElement.dataset.act : undefined;
      el.innerHTML = model.get("html");
      [...el.querySelectorAll("[data-act]")].find((node) => node.dataset.act === focused)?.focus({ preventScroll: true });
    };
    const report = (event) => {
      const target = event.target.closest("[data-act]");
      if (target) model.send(JSON.parse(target.dataset.act));
      return target;
    };
    el.addEventListener("click", report);
    el.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("tr, th, td") && report(event)) event.stopPropagation();
    });
    model.on("change:html", draw);
    draw();
  },
};
