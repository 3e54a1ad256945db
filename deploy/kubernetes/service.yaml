# The secret `itemtune-settings` holds ITEMTUNE_DATABASE_URL, ITEMTUNE_STORE and the S3 settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: itemtune-service
spec:
  replicas: 2 # both serve requests; one schedules
  selector:
    matchLabels: {app: itemtune-service}
  template:
    metadata:
      labels: {app: itemtune-service}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # whose variables would be read as settings
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: service
          image: itemtune
          args: [itemtune, serve]
          envFrom:
            - secretRef: {name: itemtune-settings}
          env:
            - {name: ITEMTUNE_HOST, value: 0.0.0.0}
            - {name: ITEMTUNE_LOG_FORMAT, value: json}
            - {name: ITEMTUNE_RAY_ADDRESS, value: "itemtune-head-svc:6379"}
            - name: ITEMTUNE_RAY_TOKEN
              valueFrom:
                secretKeyRef: {name: itemtune, key: auth_token}
            - {name: ITEMTUNE_WORKER_MEMORY, value: 12GiB}
            - {name: ITEMTUNE_AUTOSCALE_CORES, value: "128"}
          ports:
            - {name: http, containerPort: 8000}
          # Not /readyz: users can read and queue studies while Ray is unavailable.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 60
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: itemtune-service
spec:
  selector: {app: itemtune-service}
  ports:
    - {name: http, port: 8000, targetPort: http}
