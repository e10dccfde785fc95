# A cluster for the Dask Kubernetes operator, its shared disk, and a job that uses both.
# Point the three `image` lines at your registry's copy of deploy/Dockerfile's image, and put your
# address after --contact=. Then:  kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dtopics-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
---
# A Dask port runs any code sent to it. Only this cluster's pods and the operator may reach one.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dtopics
spec:
  podSelector:
    matchLabels:
      dask.org/cluster-name: dtopics
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              dask.org/cluster-name: dtopics
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
---
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: dtopics
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      containers:
        - name: scheduler
          image: registry.example/dtopics:3.0.0
          args: [dask, scheduler, --port=8786, "--dashboard-address=:8787"]
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
            periodSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: dtopics
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}
        - {name: http-dashboard, protocol: TCP, port: 8787, targetPort: http-dashboard}
  worker:
    replicas: 8
    spec:
      automountServiceAccountToken: false
      securityContext: {fsGroup: 1000}
      containers:
        - name: worker
          image: registry.example/dtopics:3.0.0
          # The operator sets both variables.
          args:
            - dask
            - worker
            - $(DASK_SCHEDULER_ADDRESS)
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=2
            - --memory-limit=8GiB
            - --no-dashboard
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {memory: 8Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: dtopics-data}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: dtopics-wikipedia
spec:
  # Each try goes on from where the last one stopped.
  backoffLimit: 10
  template:
    metadata:
      labels:
        dask.org/cluster-name: dtopics
    spec:
      automountServiceAccountToken: false
      securityContext: {fsGroup: 1000}
      restartPolicy: OnFailure
      containers:
        - name: client
          image: registry.example/dtopics:3.0.0
          args:
            - dtopics
            - wikipedia
            - --langs=en,fr
            - --contact=
            - --out=/data/wikipedia
            - --scheduler=tcp://dtopics-scheduler:8786
          resources:
            requests: {cpu: "1", memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: dtopics-data}
