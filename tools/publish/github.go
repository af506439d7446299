package main

import (
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/mod/semver"
)

// checkGitHub fails unless gh is installed, is logged in, and finds the version's tag in the repository.
func checkGitHub(repository, version string) error {
	cmd := exec.Command("gh", "api", "--silent", "repos/"+repository+"/git/ref/tags/v"+version)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("cannot find the tag v%s in %s: %w\nPush the tag first. This needs GitHub's gh on PATH, and GH_TOKEN or a login",
			version, repository, err)
	}
	return nil
}

// uploadToGitHub makes the release of a tag. gh keeps it a draft until every file is there.
func uploadToGitHub(repository, version, notes string, paths []string) error {
	tag := "v" + version
	args := []string{"release", "create", tag, "--repo=" + repository, "--title=" + tag, "--notes=" + notes}
	if semver.Prerelease(tag) != "" {
		args = append(args, "--prerelease")
	}
	cmd := exec.Command("gh", append(args, paths...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the image and the chart are published, but the GitHub release failed for the reason above (%w): mend that, and run this again", err)
	}
	return nil
}
