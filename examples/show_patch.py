"""Print the JSON patch of the AdmissionReview response on standard input."""

import base64
import json
import sys

response = json.load(sys.stdin)["response"]
if not response["allowed"]:
    sys.exit(response["status"]["message"])
for operation in json.loads(base64.b64decode(response.get("patch", "")) or "[]"):
    print(operation["op"], operation["path"])
    for item in operation["value"] if isinstance(operation["value"], list) else [operation["value"]]:
        print("   ", json.dumps(item))
