// Make an element like a fresh copy of it. Nodes that are the same stay, with their focus and scroll.

export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
  } else if (old instanceof HTMLFormElement && isEdited(old)) {
    // A server with no tokens has another form token after each restart.
    const [ours, theirs] = [old, fresh].map((form) => form.querySelector("[name=form_token]"));
    if (ours && theirs) ours.value = theirs.value;
  } else {
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  const unused = new Map();
  for (const node of old.childNodes) {
    if (!unused.has(keyOf(node))) unused.set(keyOf(node), []);
    unused.get(keyOf(node)).push(node);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const match = unused.get(keyOf(node))?.shift();
    if (match) morph(match, node);
    return match ?? node;
  });
  const leftOver = [...unused.values()].flat();
  const kept = new Set(leftOver.filter(holdsEditedForm));
  leftOver.filter((node) => !kept.has(node)).forEach((node) => node.remove());
  arrange(old, wanted, kept);
}

// An element that is moved loses its focus. So text is moved around the elements instead.
function arrange(parent, wanted, kept) {
  let next = parent.firstChild;
  for (const node of wanted) {
    const staysPut = node instanceof Element && node.parentNode === parent;
    while (next && next !== node && (kept.has(next) || (staysPut && !(next instanceof Element)))) {
      const passed = next;
      next = next.nextSibling;
      if (!kept.has(passed)) passed.remove();
    }
    if (next === node) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("id") ?? node.getAttribute("name") ?? ""}`;
}

function holdsEditedForm(node) {
  if (!(node instanceof Element)) return false;
  return [node, ...node.querySelectorAll("form")].some((it) => it.matches("form") && isEdited(it));
}

function isEdited(form) {
  return [...form.querySelectorAll("input, select, textarea")].some((field) => {
    if (field instanceof HTMLSelectElement) {
      const first = [...field.options].findIndex((option) => option.defaultSelected);
      return field.selectedIndex > -1 && field.selectedIndex !== Math.max(first, 0);
    }
    if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
    return field.value !== field.defaultValue;
  });
}
