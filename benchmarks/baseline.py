"""FastAPI handlers that only read a review, save it, or answer from a file: `baseline.py PORT CERT KEY DIR`."""

import json
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response

app = FastAPI()


@app.get("/readyz")
async def report_ready():
    return Response()


@app.post("/mutate")
async def read_review(request: Request):
    await request.body()
    return Response(b"{}", media_type="application/json")


def build_response(review, **response_fields):
    return review | {"response": {"uid": review.pop("request")["uid"], "allowed": True, **response_fields}}


@app.post("/record")
async def record_review(request: Request):
    body = await request.body()
    review = json.loads(body)
    with Path(directory, review["request"]["namespace"]).open("ab") as file:
        file.write(body.strip() + b"\n")
    return build_response(review)


@app.post("/replay/{name}")
async def replay_patch(name: str, request: Request):
    return build_response(await request.json(), patchType="JSONPatch", patch=Path(directory, name).read_text())


if __name__ == "__main__":
    port, certificate, key, directory = sys.argv[1:]
    uvicorn.run(app, port=int(port), ssl_certfile=certificate, ssl_keyfile=key, access_log=False, log_level="warning")
