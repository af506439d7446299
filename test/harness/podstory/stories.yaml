# What a kubelet reports of each pod, state by state. A line is the pod's phase, its Ready condition, and each container's
# state and restarts. A watch may miss the lines that begin with "?". A pod whose story says "deleted" is deleted once it is ready.
- name: server
  spec:
    containers:
      - {name: a, image: "app:1", readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 10, periodSeconds: 2, timeoutSeconds: 5}}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Running, ContainersNotReady: a running
    Running, Ready: a ready
    deleted, Running, Ready: a ready
    ? deleted, Running, ContainersNotReady: a running
    ? deleted, Running, PodCompleted: a exit 0
    deleted, Succeeded, no network, PodCompleted: a exit 0
- name: no-probe-and-slow-to-stop
  spec:
    containers:
      - {name: a, image: "app:1", lifecycle: {preStop: {sleep: {seconds: 5}}}}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Running, Ready: a ready
    deleted, Running, Ready: a ready
    ? deleted, Running, PodCompleted: a exit 0
    deleted, Succeeded, no network, PodCompleted: a exit 0
- name: never-ready
  spec:
    containers:
      - {name: a, image: "app:1", readinessProbe: {exec: {command: ["false"]}}}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Running, ContainersNotReady: a running
- name: readiness-gate
  spec:
    readinessGates: [{conditionType: example.test/registered}]
    containers:
      - {name: a, image: "app:1"}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Running, ReadinessGatesNotReady: a ready
- name: crash-loop
  spec:
    containers:
      - {name: a, image: "busybox:1", command: [/busybox, sh, -c, sleep 10; exit 1]}
      - {name: b, image: "app:1"}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating, b ContainerCreating
    Running, Ready: a ready, b ready
    Running, ContainersNotReady: a exit 1, b ready
    Running, Ready: a ready x1, b ready
    Running, ContainersNotReady: a exit 1 x1, b ready
    ? Running, ContainersNotReady: a CrashLoopBackOff x1, b ready
    Running, Ready: a ready x2, b ready
- name: missing-image
  spec:
    containers:
      - {name: a, image: "does-not-exist:1"}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Pending, ContainersNotReady: a ErrImagePull
    Pending, ContainersNotReady: a ImagePullBackOff
    Pending, ContainersNotReady: a ErrImagePull
- name: image-never-pulled
  spec:
    containers:
      - {name: a, image: "does-not-exist:1", imagePullPolicy: Never}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Pending, ContainersNotReady: a ErrImageNeverPull
- name: invalid-image-name
  spec:
    containers:
      - {name: a, image: "App:1"}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Pending, ContainersNotReady: a InvalidImageName
- name: missing-secret
  spec:
    containers:
      - {name: a, image: "app:1", env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: missing, key: token}}}]}
  story: |
    ? Pending, no network, ContainersNotReady: a ContainerCreating
    Pending, ContainersNotReady: a CreateContainerConfigError
- name: missing-volume
  spec:
    volumes: [{name: config, configMap: {name: missing}}]
    containers:
      - {name: a, image: "app:1", volumeMounts: [{name: config, mountPath: /config}]}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
- name: job-that-passes
  spec:
    restartPolicy: Never
    containers:
      - {name: a, image: "busybox:1", command: [/busybox, sh, -c, sleep 10]}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Running, Ready: a ready
    ? Running, PodCompleted: a exit 0
    Succeeded, no network, PodCompleted: a exit 0
- name: job-that-fails
  spec:
    restartPolicy: Never
    containers:
      - {name: a, image: "busybox:1", command: [/busybox, sh, -c, sleep 10; exit 3]}
  story: |
    Pending, no network, ContainersNotReady: a ContainerCreating
    Running, Ready: a ready
    ? Running, PodFailed: a exit 3
    Failed, no network, PodFailed: a exit 3
- name: init-container
  spec:
    initContainers:
      - {name: i, image: "busybox:1", command: [/busybox, sh, -c, sleep 10]}
    containers:
      - {name: a, image: "app:1"}
  story: |
    Pending, no network, not initialized, ContainersNotReady: i PodInitializing, a PodInitializing
    Pending, not initialized, ContainersNotReady: i running, a PodInitializing
    ? Pending, ContainersNotReady: i exit 0, a PodInitializing
    Running, Ready: i exit 0, a ready
- name: init-container-that-fails
  spec:
    initContainers:
      - {name: i, image: "busybox:1", command: [/busybox, sh, -c, sleep 10; exit 1]}
    containers:
      - {name: a, image: "app:1"}
  story: |
    Pending, no network, not initialized, ContainersNotReady: i PodInitializing, a PodInitializing
    Pending, not initialized, ContainersNotReady: i running, a PodInitializing
    Pending, not initialized, ContainersNotReady: i exit 1, a PodInitializing
    Pending, not initialized, ContainersNotReady: i running x1, a PodInitializing
