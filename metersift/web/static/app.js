// On a phone a table's rows become cards, where each cell carries its column's heading.
for (const table of document.querySelectorAll("table.cards:has(thead)")) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
  for (const cell of table.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex];
}

// A button with data-confirm asks that question before it sends its form.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// The server cuts off too large an upload with no page of ours, so the form refuses it first.
for (const input of document.querySelectorAll("[data-most-mb]")) {
  input.addEventListener("change", () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(bytes > input.dataset.mostMb * 1e6 ? input.dataset.tooLarge : "");
  });
}

// A part of the page with data-pending is fetched again until the server has finished it.
async function follow(part) {
  while ("pending" in part.dataset) {
    await new Promise((resume) => setTimeout(resume, 2000));
    const text = await fetch(location.href).then((answer) => answer.text(), () => "");
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(part.id);
    if (text && !fresh) return location.reload();
    if (!fresh || "pending" in fresh.dataset) continue;
    delete part.dataset.pending;
    part.replaceChildren(...fresh.childNodes);
  }
}
document.querySelectorAll("[data-pending]").forEach(follow);
