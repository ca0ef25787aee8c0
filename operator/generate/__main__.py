from generate import all_files
from generate.project import ROOT

for path, text in all_files().items():
    (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
    (ROOT / path).write_text(text)
    print(path)
