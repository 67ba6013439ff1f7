// A box with data-ticks ticks the open stops of its form, or of its day.
document.addEventListener("change", ({ target }) => {
  if (target.dataset.ticks) {
    const boxes = target.closest(target.dataset.ticks).querySelectorAll("[data-state=open], [data-ticks]");
    for (const box of boxes) box.checked = target.checked;
  }
  const count = document.getElementById("ticked");
  if (count) count.value = document.querySelectorAll("[name=order]:checked").length;
});

// Today's progress renews itself, unless the reader is moving through it by keyboard.
async function renew() {
  const live = document.getElementById("live");
  if (document.hidden || live.contains(document.activeElement)) return;
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (fresh) live.replaceWith(fresh);
  else location.reload(); // The login has ended.
}
if (document.getElementById("live")) setInterval(renew, 30_000);
