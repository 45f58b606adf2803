apiVersion: v1
kind: Service
metadata:
  name: {{ include "tenon.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tenon.marks" (dict "root" . "annotations" (.Values.service).annotations) | nindent 2 }}
spec:
  type: ClusterIP
  selector:
    {{- include "tenon.selector" . | nindent 4 }}
  ports:
    - name: http-metrics
      port: {{ .Values.controller.metrics.port }}
      targetPort: http-metrics
      protocol: TCP
