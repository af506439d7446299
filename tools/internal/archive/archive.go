// Package archive packs files in memory. The same files give the same bytes.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

// File is one entry of an archive. A name that ends in a slash is a folder.
type File struct {
	Name string
	Mode fs.FileMode
	Data []byte
}

// epoch stands for every file's age. Zip can hold no earlier year than 1980.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// Tar returns a .tar file.
func Tar(files []File) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.Name, Mode: int64(f.Mode), Size: int64(len(f.Data)), ModTime: epoch}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

// TarGzip returns a .tar.gz file.
func TarGzip(files []File) ([]byte, error) {
	plain, err := Tar(files)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, err = compressor.Write(plain)
	err = errors.Join(err, compressor.Close())
	return out.Bytes(), err
}

// Zip returns a .zip file.
func Zip(files []File) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.Name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.Mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
