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
