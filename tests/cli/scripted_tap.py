"""A Singer tap that prints what script.json says, and notes in seen.json what it was given."""

import json
import os
import sys
import time

given = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=False))
with open("script.json") as file:
    script = json.load(file)
if "--discover" in sys.argv:
    print(json.dumps({"streams": script["streams"]}))
    sys.exit()
if "--help" in sys.argv:
    sys.exit()

seen = {"mode": os.stat(given["--config"]).st_mode & 0o777, "path": given["--config"], "pid": os.getpid()}
for flag, path in given.items():
    with open(path) as file:
        seen[flag[2:]] = json.load(file)
with open("seen.json", "a") as file:
    print(json.dumps(seen), file=file)

steps = script["steps"]
if steps[:1] == [["resume"]]:
    reached = {"type": "STATE", "value": seen.get("state")}
    steps = steps[steps.index(reached) + 1 if reached in steps else 1 :]

for step in steps:
    match step:
        case ["exit", code]:
            sys.exit(code)
        case ["sleep", seconds]:
            time.sleep(seconds)
        case ["renew", token]:
            with open(given["--config"], "w") as file:
                json.dump(seen["config"] | {"api_token": token}, file)
        case ["select", stream, step]:
            entry = next(each for each in seen["catalog"]["streams"] if each["tap_stream_id"] == stream)
            if entry["metadata"][0]["metadata"]["selected"]:
                print(json.dumps(step), flush=True)
        case ["log", text]:
            print(text, file=sys.stderr)
        case _:
            print(step if isinstance(step, str) else json.dumps(step), flush=True)
