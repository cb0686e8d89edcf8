# Writes the file that the node's node_exporter serves. The image is any that has sh and rdmatop.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmatop
spec:
  selector:
    matchLabels: {app: rdmatop}
  template:
    metadata:
      labels: {app: rdmatop}
    spec:
      hostNetwork: true # for the pause counters of RoCE ports
      containers:
        - name: rdmatop
          image: rdmatop:local
          command:
            - sh
            - -c
            - while :; do rdmatop list --counters --prometheus --sysfs /host/sys -o /textfile/rdma.prom; sleep 30; done
          securityContext:
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: textfile, mountPath: /textfile}
      volumes:
        - {name: sys, hostPath: {path: /sys}}
        - {name: textfile, hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}}
