// Shows one step of a trace at a time. Without this, the page has them all, in order.
{
  const steps = [...document.querySelectorAll("article")];
  const nav = document.querySelector("nav");
  const [previous, next] = nav.querySelectorAll("button");
  const slider = nav.querySelector("input");
  const last = steps.length - 1;
  let shown = 0;

  function show(index) {
    shown = Math.max(0, Math.min(index, last));
    steps.forEach((step, at) => (step.hidden = at !== shown));
    slider.value = shown;
    nav.querySelector("output").value = `${shown} of ${last}`;
    previous.disabled = shown === 0;
    next.disabled = shown === last;
  }

  previous.addEventListener("click", () => show(shown - 1));
  next.addEventListener("click", () => show(shown + 1));
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  addEventListener("keydown", (event) => {
    const index = { ArrowLeft: shown - 1, ArrowRight: shown + 1, Home: 0, End: last }[event.key];
    if (index === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault(); // or a focused slider would move a second time
    show(index);
  });
  nav.hidden = false;
  show(0);
}
