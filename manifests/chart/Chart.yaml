apiVersion: v2
name: rankwire
description: Wires annotated pods into distributed training jobs
version: 0.3.0
appVersion: 0.3.0
# For the Job condition SuccessCriteriaMet. `-0` admits versions such as 1.31.2-eks-7f9249a.
kubeVersion: ">=1.31.0-0"
