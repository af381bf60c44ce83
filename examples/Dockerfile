# The images of the examples. The default has PyTorch, Lightning, Accelerate, JAX, XGBoost and Open MPI:
#   docker build -t rankwire-examples:local examples
# TensorFlow and Ray have builds up to Python 3.14, and Paddle up to 3.13, so they have separate images:
#   docker build -t rankwire-examples:tensorflow-ray --build-arg PYTHON_VERSION=3.14 \
#     --build-arg REQUIREMENTS=tensorflow-ray.txt examples
#   docker build -t rankwire-examples:paddle --build-arg PYTHON_VERSION=3.13 \
#     --build-arg REQUIREMENTS=paddle.txt examples
ARG PYTHON_VERSION=3.15
FROM python:${PYTHON_VERSION}-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 openmpi-bin openssh-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 --password '*' trainer
# The name of a file in requirements/.
ARG REQUIREMENTS=frameworks.txt
COPY requirements/${REQUIREMENTS} /tmp/requirements.txt
RUN pip install --no-cache-dir -r /tmp/requirements.txt mpi4py
