from tools.reference import FOLDER, PAGES

for name, page in PAGES.items():
    (FOLDER / name).write_text(page(), "utf-8", newline="\n")
    print(f"Wrote docs/reference/{name}")
