for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const head = button.parentElement;
    const body = head.closest("table").tBodies[0];
    const rising = head.ariaSort !== "ascending";
    for (const other of head.parentElement.cells) other.ariaSort = null;
    head.ariaSort = rising ? "ascending" : "descending";
    const cell = (row) => row.cells[head.cellIndex];
    const order = (a, b) =>
      "value" in a.dataset
        ? Number(a.dataset.value) - Number(b.dataset.value)
        : a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    body.append(...[...body.rows].sort((a, b) => (rising ? 1 : -1) * order(cell(a), cell(b))));
  });
}
