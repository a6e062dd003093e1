"""Records the blended order of real three.js and Babylon.js in orders.json. Needs Chromium, and npm install here."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

if __name__ == "__main__":
    sys.path.insert(0, str(HERE.parent))
    from support.engine_scenes import engine_scenes

    output = subprocess.run(
        ["node", HERE / "record.js"], input=json.dumps(engine_scenes()), text=True, stdout=subprocess.PIPE, check=True
    )
    record = json.loads(output.stdout)
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in record.items()]
    (HERE / "orders.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
