// Errors, and their display in the form that caused them.

/** An error whose `lines` are elements. One about a field has its path in `data-field`. */
export class Problem extends Error {
  constructor(lines) {
    super(lines.map((line) => line.textContent).join(" "));
    this.lines = lines;
  }

  static fromText(text, field = "") {
    const line = document.createElement("p");
    line.dataset.field = field;
    if (field) line.append(document.createElement("b"), ": ");
    line.append(text);
    return new Problem([line]);
  }

  static fromErrorPage(markup, status) {
    const page = new DOMParser().parseFromString(markup, "text/html");
    const lines = [...page.querySelectorAll("#problem > p")];
    // A proxy sends pages of its own.
    return lines.length ? new Problem(lines) : Problem.fromText(`The request failed with the status ${status}.`);
  }
}

/** Show `problem` in `form` and mark its inputs. Without a problem, clear both. */
export function showProblem(form, problem = null) {
  if (problem && !(problem instanceof Problem)) throw problem;
  const lines = problem?.lines ?? [];
  const inputs = [...form.querySelectorAll("[name]:not([type=hidden])")];
  for (const input of inputs) input.ariaInvalid = null;
  for (const line of lines) {
    const input = inputs.find(({ name }) => name === line.dataset.field);
    if (!input) continue;
    input.ariaInvalid = true;
    const label = input.closest("fieldset")?.ariaLabel ?? input.ariaLabel ?? input.labels[0].textContent;
    line.querySelector("b").textContent = `“${label.trim()}”`;
  }
  const alert = form.querySelector("[role=alert]") ?? document.getElementById("page-error");
  alert.replaceChildren(...lines);
}

export function focusInvalidInput(form) {
  const input = form.querySelector("[aria-invalid=true]");
  input?.closest("details")?.setAttribute("open", "");
  input?.focus();
}
