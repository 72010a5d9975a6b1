// The service's remedies name its options. On the page they name the controls that send those options.

const FORM = "the form “Map columns and labels”";
const CONTROLS = {
  columns: FORM,
  target: FORM,
  labels: FORM,
  allow_atypical: "the box “Go on although the file is unlike the training data”",
  positive: "the field “Class of interest” or “Positive label”",
};

export function inPageWords({ detail, cause = detail, remedies = [] }) {
  const control = (option, value) => CONTROLS[option] ?? `the API's option ${option}${value ? `=${value}` : ""}`;
  const remedy = remedies
    .map(({ action, option, value }) => (option ? action.replace("{}", () => control(option, value)) : action))
    .join(", or ");
  return remedy ? `${cause} ${remedy[0].toUpperCase()}${remedy.slice(1)}.` : cause;
}
