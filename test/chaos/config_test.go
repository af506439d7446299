package chaos

import "fmt"

// This file has the workload whose versions are those of a ConfigMap.

// settingsName is that of the user's own ConfigMap.
const settingsName = "settings"

func settings(version int) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {version: '%d'}}\n", settingsName, version)
}

// readerOf is a container that gets its version from a ConfigMap.
func readerOf(configMap string) string {
	return "{name: web, image: 'web:1', envFrom: [{configMapRef: {name: " + configMap + "}}]}"
}

// configMap returns the name of the one that a ReplicaSet's pods read, if any.
func (o *object) configMap() string {
	if from := o.container().EnvFrom; len(from) > 0 {
		return from[0].ConfigMapRef.Name
	}
	return ""
}

// versionOf returns what a pod of a ReplicaSet would run if it started now. That is 0 if its ConfigMap is missing.
func (s scene) versionOf(revision *object) int {
	if name := revision.configMap(); name != "" {
		return number(s.get("ConfigMap/" + name).Data.Version)
	}
	return revision.imageVersion()
}

// checkConfiguration judges what pods read. checkGates sees to how many of them a version gets.
func (j *judge) checkConfiguration(before scene, c change) {
	if c.Kind != "ConfigMap" && c.Kind != "ReplicaSet" && c.Kind != "Rollout" {
		return
	}
	for _, revision := range j.now.revisions() {
		if revision.configMap() == "" || revision.Spec.Replicas == 0 {
			continue
		}
		was, is := before.versionOf(revision), j.now.versionOf(revision)
		most, limited := j.allowed[is]
		j.require(revision.hash() != j.now.rollout().Status.StableRS || !limited || most == approved,
			"Gates fail closed", "the stable pods read version %d, which nobody has approved", is)
		j.require(was == is || was == 0 || is == 0, "Gates fail closed", "the pods of %s go from reading version %d to %d", revision.Name, was, is)
		j.require(is != 0, "Always scaling", "the pods of %s cannot start without the ConfigMap %s", revision.Name, revision.configMap())
	}
}
