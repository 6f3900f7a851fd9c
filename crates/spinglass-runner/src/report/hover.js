// Shows the row of the dot nearest the pointer, or nearest a tap.
const map = document.getElementById("map");
if (map) {
  const [svg, tip, canvas, sheet] = ["svg", "#tip", "canvas", "img"].map((it) => map.querySelector(it));
  const dots = [...svg.querySelectorAll("circle")];
  const show = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distances = dots.map((dot) => Math.hypot(dot.cx.baseVal.value - at.x, dot.cy.baseVal.value - at.y));
    const nearest = distances.indexOf(Math.min(...distances));
    svg.querySelector(".near")?.classList.remove("near");
    tip.hidden = !(distances[nearest] < 15);
    if (tip.hidden) return;
    dots[nearest].classList.add("near");
    tip.querySelector("b").textContent = dots[nearest].dataset.title;
    tip.querySelector("p").textContent = dots[nearest].dataset.row;
    if (canvas) {
      const [across, gap] = [canvas.dataset.across, canvas.dataset.gap].map(Number);
      const x = gap + (nearest % across) * (canvas.width + gap);
      const y = gap + Math.floor(nearest / across) * (canvas.height + gap);
      canvas.getContext("2d").drawImage(sheet, -x, -y);
    }
    const box = map.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    const isLeft = x < box.width / 2;
    tip.style.left = isLeft ? `${x + 14}px` : "auto";
    tip.style.right = isLeft ? "auto" : `${box.width - x + 14}px`;
    tip.style.top = `${y + 14}px`;
  };
  svg.addEventListener("pointermove", show);
  svg.addEventListener("pointerdown", show);
  svg.addEventListener("mouseleave", () => (tip.hidden = true));
}
