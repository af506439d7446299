{{- if include "evenkeel.wakerEnabled" . }}
{{- $maxWait := (.Values.waker).maxWaitSeconds | default 120.0 | int }}
{{- $drainDelay := (.Values.waker).drainDelaySeconds | default 15.0 | int }}
{{- /* A connection that is accepted at the end of the delay may wait its full time, and then has 30 s for its answer. */}}
{{- $shutdown := add $drainDelay $maxWait | add 30 }}
{{- $connections := (.Values.waker).maxConnections | default 2000.0 | int }}
{{- $total := (.Values.waker).maxTotalConnections | default 12000.0 | int }}
{{- if lt $total (add $connections $connections) }}
{{- fail "waker.maxTotalConnections: one workload may take only half of it; raise it to at least twice waker.maxConnections" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "evenkeel.wakerMetadata" . | nindent 2 }}
  # Its namespace's schedules must not put to sleep what answers for the sleepers.
  annotations: {evenkeel.dev/include: none}
spec:
  replicas: {{ include "evenkeel.wakerReplicas" . }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "evenkeel.wakerSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "evenkeel.wakerLabels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- /* The controller's annotations can bring it credentials, which a waker must not have. */}}
      {{- with (.Values.waker).podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "evenkeel.wakerServiceAccount" . }}
      {{- include "evenkeel.anyPod" . | nindent 6 }}
      {{- /* An anti-affinity that spreads the controller would keep wakers off its nodes. */}}
      {{- with (.Values.affinity).nodeAffinity }}
      affinity:
        nodeAffinity:
          {{- toYaml . | nindent 10 }}
      {{- end }}
      terminationGracePeriodSeconds: {{ add $shutdown 5 }}
      containers:
        - name: waker
          {{- include "evenkeel.anyContainer" . | nindent 10 }}
          resources:
            {{- with (.Values.waker).resources }}
            {{- toYaml . | nindent 12 }}
            {{- else }}
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
            {{- end }}
          args:
            - waker
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.watchNamespace }}
            - --watch-namespace={{ . }}
            {{- end }}
            - --max-connections={{ $connections }}
            - --max-total-connections={{ $total }}
            - --max-wait={{ $maxWait }}s
            - --drain-delay={{ $drainDelay }}s
            - --shutdown-timeout={{ $shutdown }}s
          # It also listens on ports from 10000 to 29999, one for each port of a Service.
          ports:
            - {name: status, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: status}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          # A restart loses every connection, so it is a last resort.
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 5
            timeoutSeconds: 5
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          # Without this, the pods that an upgrade replaces count too, and both new ones can land on one node.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "evenkeel.wakerSelector" . | nindent 14 }}
{{- end }}
