apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: matcher
spec:
  # SQLite needs block or local storage, not a network file system.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: Service
metadata:
  name: matcher
  labels:
    app.kubernetes.io/component: matcher
spec:
  selector:
    app.kubernetes.io/component: matcher
  ports:
    - {name: nodes, port: 7746, targetPort: nodes}
    - {name: metrics, port: 9746, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: matcher
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/component: matcher
  template:
    metadata:
      labels:
        app.kubernetes.io/component: matcher
    spec:
      initContainers:
        - name: init
          image: doppeld
          # A new pod starts on the ConfigMap. A container that is restarted keeps the settings that it ran on.
          command:
            - sh
            - -c
            - >-
              doppeld init && install -m 600 /etc/doppeld/settings/doppeld.toml "$DOPPELD_HOME"
              && rm -f "$DOPPELD_HOME/.running-settings"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/doppeld}
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /etc/doppeld/settings, readOnly: true}
      containers:
        - name: doppeld
          image: doppeld
          # Events stay out of the cluster's logs, from which a name could not be erased.
          command: [sh, -c, exec doppeld match --keep-settings >/dev/null]
          env:
            - {name: CREDENTIALS_DIRECTORY, value: /etc/doppeld/secrets}
          ports:
            - {name: nodes, containerPort: 7746}
            - {name: metrics, containerPort: 9746}
          # Not /readyz: that waits for workers and cameras, which reach only a pod that is ready.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: state, mountPath: /var/lib/doppeld}
            - {name: secrets, mountPath: /etc/doppeld/secrets, readOnly: true}
      volumes:
        - name: state
          persistentVolumeClaim:
            claimName: matcher
        - name: settings
          configMap:
            name: settings
        - name: secrets
          secret:
            secretName: secrets
            optional: true
            defaultMode: 0440
